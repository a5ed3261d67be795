#include "prototypes.h"
