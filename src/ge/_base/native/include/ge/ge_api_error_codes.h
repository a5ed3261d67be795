// GE's name for the header of Status, SUCCESS and FAILED.
#include "../graph/types.h"
