/* Java's classes and objects. A collector may move an object while it is read, so each function
 * takes any word, and gives 0 or "" unless it makes sense. */
#pragma once
#include "languages/java/layout.h"

/* The text of a symbol in a pool of constants. */
const char *java_constant_text(const struct java_layout *layout, uint64_t constants,
                               unsigned index);
/* "java.util.Map$Entry" */
const char *java_class_name(const struct java_layout *layout, uint64_t class);
uint64_t java_class_of(const struct java_layout *layout, uint64_t object);
/* The class that a java.lang.Class stands for. */
uint64_t java_class_of_mirror(const struct java_layout *layout, uint64_t mirror);

/* The object that a whole word of the virtual machine's own refers to. */
uint64_t java_object_at(const struct java_layout *layout, uint64_t address);
/* The address of an object's field, which may be inherited. */
uint64_t java_field(const struct java_layout *layout, uint64_t object, const char *name);
uint64_t java_object_field(const struct java_layout *layout, uint64_t object, const char *name);
/* The name of the class's static field that refers to the object, or to one whose `sync` it is, as
 * that of a lock of java.util.concurrent is. */
const char *java_static_name_of(const struct java_layout *layout, uint64_t class, uint64_t object);
const char *java_string(const struct java_layout *layout, uint64_t string);
