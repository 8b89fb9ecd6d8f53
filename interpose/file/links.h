/* A symbolic link may lead a call to another filesystem than its path's text names. Such calls must
 * not fill the bound of the one that holds the link. Reading links can block, so it is done during
 * the call's turn, and only once that bound has begun to fill. */
#pragma once
#include "interpose/file/mounts.h"

/* The bound that the path's folders lead to, given the one that its text names. */
uint8_t links_follow(const char *path, uint8_t bound);
