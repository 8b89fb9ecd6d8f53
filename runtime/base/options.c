#include "runtime/base/options.h"

struct runtime_options runtime;
