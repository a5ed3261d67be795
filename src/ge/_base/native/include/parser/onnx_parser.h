// GE's name for a part of parsers.h.
#include "parsers.h"
