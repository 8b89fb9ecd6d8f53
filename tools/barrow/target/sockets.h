/* Socket addresses, from the tables in /proc/PID/net. */
#pragma once
#include "target/process.h"

/* Such as "tcp to 10.0.0.7:5432" or "tcp 10.0.0.2:80 from 10.0.0.9:40112". What the sockets of one
 * service share comes first. */
const char *socket_description(const struct process *process, uint64_t inode);
