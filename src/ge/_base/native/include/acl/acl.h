/* ACL: loading and running .om files from C, with no Python. It is C99 and C++11. Link -lascendcl.
 *
 * A call that fails gives a code or null, and logs the reason, which aclGetRecentErrMsg also gives.
 */
#ifndef ACL_ACL_H
#define ACL_ACL_H

#include "acl_base.h"
#include "acl_mdl.h"
#include "acl_op.h"
#include "acl_rt.h"

ACL_BEGIN_

/* The file, if there is one, must exist. Nothing in it has an effect. */
aclError aclInit(const char *config_path);
aclError aclFinalize(void);
/* The cause of this thread's latest failure, or null. Reading clears it. */
const char *aclGetRecentErrMsg(void);

ACL_END_

#endif
