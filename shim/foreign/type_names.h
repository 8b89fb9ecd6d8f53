/* The typedefs of C, POSIX and Linux that stand for a scalar, on x86-64. */
#pragma once
#include "shim/foreign/token.h"

bool type_name_lookup(struct token name, enum value_type *type);
