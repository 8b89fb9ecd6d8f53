/* Reading /proc. Any pid may be a thread's id. On failure, errno says why. */
#pragma once
#include "base/base.h"

#include <stdio.h>
#include <sys/types.h>

/* From now on nothing is found. The ids in a core file may be those of other processes here. */
void proc_forget(void);

int proc_open(pid_t pid, const char *name, int flags);
FILE *proc_stream(pid_t pid, const char *name);
/* As much of a file as fits, terminated. Gives its length, or -1. */
ssize_t proc_read(pid_t pid, const char *name, char *text, size_t size);
ssize_t proc_read_thread(pid_t pid, pid_t tid, const char *name, char *text, size_t size);
/* Reading a link never calls into the filesystem that it points to. */
bool proc_read_link(pid_t pid, const char *name, char *text, size_t size);
bool proc_descriptor_path(pid_t pid, int descriptor, char *text, size_t size);

/* The last number on the line that starts with `label`, or -1. */
long proc_labelled_number(const char *text, const char *label);
/* The numeric entries of /proc/PID/NAME, or of /proc if pid is 0. The caller frees them. */
bool proc_list(pid_t pid, const char *name, int **numbers, size_t *count);

/* One line of /proc/PID/maps. */
struct mapping {
    uint64_t start, end, offset;
    dev_t device;
    bool executable;
    const char *path; /* lasts until the next line is read */
};

struct mapping proc_parse_mapping(char *line);
/* Stops early if `visit` returns false. */
bool proc_visit_maps(pid_t pid, bool (*visit)(void *context, const struct mapping *mapping),
                     void *context);
