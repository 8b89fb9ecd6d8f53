#include "interpose/task/options.h"

struct interpose_options interpose;
struct code_guard code_guard;
__attribute__((used)) volatile bool plain_calls[1 << 16];
