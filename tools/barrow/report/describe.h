/* The words for frames, threads and what they wait on, shared by dump and why. */
#pragma once
#include "base/output.h"
#include "report/groups.h"

/* "write_logs (logstorm.c:32)" */
const char *describe_frame(const struct frame *frame);
/* A function's name without its parameters. */
const char *describe_function(const char *function);
/* The most telling frames, innermost first, in about `most` bytes; "" for no stack. */
const char *describe_stack(const struct stack *stack, size_t most);
/* The program's own innermost and outermost functions, or "". */
const char *describe_innermost(const struct stack *stack);
const char *describe_outermost(const struct stack *stack);

/* "12 Gs" on barrow, and "12 threads" otherwise. */
const char *describe_count(const struct snapshot *snapshot, size_t count);
/* G 4194400 "worker" */
const char *describe_thread(const struct snapshot *snapshot, const struct thread *thread);
/* The system call, or what the thread does in place of one. */
const char *describe_call(const struct thread *thread);
/* The file, socket, lock or thread that it waits on, or NULL. */
const char *describe_target(const struct snapshot *snapshot, const struct thread *thread);
/* Why a G is locked to its kernel thread, or NULL. */
const char *describe_locks(unsigned locks);

void put_stack(json_object *object, const struct stack *stack);
/* The first few "tids" and "names". */
void put_members(json_object *object, const struct group *group);
/* Its pid, name and state, and how many Gs and kernel threads it has. */
json_object *json_of_snapshot(const struct snapshot *snapshot);
/* The same, as a sentence. */
const char *describe_snapshot(const struct snapshot *snapshot);
