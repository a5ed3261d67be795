/* Single operators, such as aclopExecuteV2, are absent. Build the operator into a model with
 * `atc --singleop`, and run that with aclmdlExecute. */
#include "acl_base.h"
