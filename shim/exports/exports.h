/* shim/exports: the functions that the program finds in place of glibc's, those of barrow.h, and
 * the constructor. This is ordinary code, and the top of the library: it may use every other
 * folder.
 *
 * Each wrapper goes on to glibc's function, in every state. shim/exports.map lists them. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))

/* For the assembly that stands in for makecontext. Wakes barrow, and returns glibc's function. */
void *makecontext_prepare(void);
