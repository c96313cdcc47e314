/* What the machine, or the container on it, lets this process use. */
#ifndef VOLLEY_RUNTIME_MACHINE_H
#define VOLLEY_RUNTIME_MACHINE_H

#include <stdint.h>

/* The cores of the affinity mask, or the cgroup's CPU quota if that is less. At least 1. Cheap. */
int volley_usable_cores(void);

/* Bytes of physical memory, or the cgroup's limit if that is less. */
int64_t volley_usable_memory(void);

/* The cgroup limits as the files under `root` ("" for this machine) state them; INT64_MAX for none. */
int64_t volley_cgroup_cores(const char *root);
int64_t volley_cgroup_memory(const char *root);

/* Seconds on a clock that never goes back. */
double volley_now(void);

#endif
