/* A container's limits, as both versions of cgroups state them. */
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "check.h"
#include "runtime/machine.h"

static char root[] = "/tmp/volley-machine-XXXXXX";

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0);
    CHECK(fclose(file) == 0);
}

static void test_no_cgroup_is_no_limit(void)
{
    CHECK(volley_cgroup_cores(root) == INT64_MAX && volley_cgroup_memory(root) == INT64_MAX);
}

static void test_the_tightest_ancestor_binds(void)
{
    put("proc/self/cgroup", "0::/pod/job\n");
    put("sys/fs/cgroup/pod/job/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/pod/job/memory.max", "max\n");
    put("sys/fs/cgroup/pod/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/pod/memory.max", "8589934592\n");
    CHECK(volley_cgroup_cores(root) == 3 && volley_cgroup_memory(root) == 8589934592);
}

static void test_the_first_version_has_a_folder_for_each_controller(void)
{
    put("proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
    CHECK(volley_cgroup_cores(root) == 1 && volley_cgroup_memory(root) == 1048576);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    CHECK(mkdtemp(root));
    test_no_cgroup_is_no_limit();
    test_the_tightest_ancestor_binds();
    test_the_first_version_has_a_folder_for_each_controller();
    return nftw(root, remove_entry, 8, FTW_DEPTH);
}
