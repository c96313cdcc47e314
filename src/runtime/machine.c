#include "runtime/machine.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef int64_t limit_reader(const char *folder);

/* Reads the file's first two numbers. One that is absent, or is "max", comes back as 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2])
{
    char path[PATH_MAX + 64], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file)) text[0] = 0;
        fclose(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t cores_in(const char *folder)
{
    int64_t quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    period[0] = quota[1];
    if (quota[0] <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? (quota[0] + period[0] - 1) / period[0] : INT64_MAX;
}

static int64_t memory_in(const char *folder)
{
    int64_t bytes[2];
    read_numbers(folder, "memory.max", bytes);
    if (bytes[0] <= 0) read_numbers(folder, "memory.limit_in_bytes", bytes);
    return bytes[0] > 0 ? bytes[0] : INT64_MAX;
}

/* A limit on any ancestor binds too, and a container sees its own group at the top. */
static int64_t least_limit(const char *root, limit_reader *limit_in)
{
    char folder[PATH_MAX], line[PATH_MAX / 2];
    snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(folder, "re");
    if (!groups) return INT64_MAX;
    int64_t least = INT64_MAX;
    while (fgets(line, sizeof line, groups)) {
        char *end = strchr(line, '\n');
        if (end) *end = 0;
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group) continue;
        *group++ = 0;
        for (bool at_top = false; !at_top;) {
            snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
            int64_t limit = limit_in(folder);
            if (limit < least) least = limit;
            char *slash = strrchr(group, '/');
            at_top = !slash;
            if (slash) *slash = 0;
        }
    }
    fclose(groups);
    return least;
}

int64_t volley_cgroup_cores(const char *root)
{
    return least_limit(root, cores_in);
}

int64_t volley_cgroup_memory(const char *root)
{
    return least_limit(root, memory_in);
}

static int64_t core_quota;

static void read_core_quota(void)
{
    core_quota = volley_cgroup_cores("");
}

int volley_usable_cores(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_core_quota);
    cpu_set_t mask;
    int64_t cores =
        sched_getaffinity(0, sizeof mask, &mask) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&mask);
    return (int)(core_quota < cores ? core_quota : cores);
}

int64_t volley_usable_memory(void)
{
    int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), limit = volley_cgroup_memory("");
    return limit < physical ? limit : physical;
}

double volley_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
