#include "interpose/task/options.h"

struct interpose_options interpose;
struct code_guard code_guard;
