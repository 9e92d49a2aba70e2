// Preloaded into the real binaries, it stands between them (SQLite included) and the files under
// $DISK_ROOT. It counts their changes, fails or kills at number $DISK_FAULT_AT, and keeps in
// $DISK_SHADOW only what was synced. $CLOCK_SHIFT names a file of seconds to add to the time.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char *root, *shadow;
static long operations, fault_at;
static int kills;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

// As on Linux, what a failed sync should have written never reaches the disk unless it is written again.
static ino_t lost_in;
static off_t lost_from, lost_to;

// The descriptor whose last write was cut short, and whose next one says why.
static int full = -1;

static char *in_shadow(ino_t inode) {
    char *path;
    if (asprintf(&path, "%s/%lu", shadow, inode) < 0) abort();
    return path;
}

// Nothing opened here is closed: that would drop SQLite's locks, and let an inode be used again.
static void keep(const char *path, int is_deep) {
    int fd = REAL(open)(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status)) abort();
    // By way of a draft, since the process may end at any moment.
    char *kept = in_shadow(status.st_ino), *draft = in_shadow(~status.st_ino);
    FILE *copy = fopen(draft, "w");
    if (S_ISDIR(status.st_mode)) {
        DIR *folder = fdopendir(fd);
        for (struct dirent *entry; (entry = readdir(folder));) {
            char child[4096];
            snprintf(child, sizeof child, "%s/%s", path, entry->d_name);
            if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
            if (fstat(REAL(open)(child, O_PATH | O_CLOEXEC), &status)) continue;
            fprintf(copy, "%c %lu %s\n", S_ISDIR(status.st_mode) ? 'd' : 'f', status.st_ino, entry->d_name);
            if (is_deep) keep(child, 1);
        }
    } else {
        char *bytes = calloc(status.st_size + 1, 1);
        off_t length = read(fd, bytes, status.st_size);
        if (status.st_ino == lost_in && lost_from < lost_to && lost_to <= length)
            memset(bytes + lost_from, 0, lost_to - lost_from);
        fwrite(bytes, 1, length, copy);
        free(bytes);
    }
    fclose(copy);
    REAL(rename)(draft, kept);
}

__attribute__((constructor)) static void begin(void) {
    if (!(root = getenv("DISK_ROOT"))) return;
    shadow = getenv("DISK_SHADOW");
    fault_at = atol(getenv("DISK_FAULT_AT"));
    kills = !strcmp(getenv("DISK_FAULT"), "Kill");
    keep(root, 1);
}

static int is_watched(const char *path) { return root && !strncmp(path, root, strlen(root)); }

static int is_watched_fd(int fd) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd > 2 && readlink(link, path, sizeof path - 1) > 0 && is_watched(path);
}

// Takes the turn, which `done` gives back, and says whether this operation is the one to fail.
static int is_fault(const char *name) {
    pthread_mutex_lock(&turn);
    if (++operations != fault_at) return 0;
    FILE *note = fopen(in_shadow(0), "w");
    fputs(name, note);
    fclose(note);
    return 1;
}

static long done(long result) {
    pthread_mutex_unlock(&turn);
    return result;
}

static long fail(int error) {
    if (kills) raise(SIGKILL);
    errno = error;
    return done(-1);
}

#define CHANGE(name, is_ours, ...) \
    (!(is_ours) ? REAL(name)(__VA_ARGS__) : is_fault(#name) ? fail(EIO) : done(REAL(name)(__VA_ARGS__)))

#define OPEN(name)                                                                      \
    int name(const char *path, int flags, ...) {                                        \
        va_list rest;                                                                   \
        va_start(rest, flags);                                                          \
        int mode = va_arg(rest, int);                                                   \
        va_end(rest);                                                                   \
        return CHANGE(name, (flags & O_CREAT) && is_watched(path), path, flags, mode); \
    }

OPEN(open)
OPEN(open64)
int mkdir(const char *path, mode_t mode) { return CHANGE(mkdir, is_watched(path), path, mode); }
int unlink(const char *path) { return CHANGE(unlink, is_watched(path), path); }
int rename(const char *from, const char *to) { return CHANGE(rename, is_watched(to), from, to); }
int ftruncate(int fd, off_t size) { return CHANGE(ftruncate, is_watched_fd(fd), fd, size); }
int ftruncate64(int fd, off64_t size) { return ftruncate(fd, size); }

ssize_t copy_file_range(int in, off64_t *from, int out, off64_t *to, size_t count, unsigned flags) {
    return CHANGE(copy_file_range, is_watched_fd(out), in, from, out, to, count, flags);
}

ssize_t write(int fd, const void *bytes, size_t count) {
    if (!is_watched_fd(fd)) return REAL(write)(fd, bytes, count);
    if (is_fault("write")) {
        ssize_t half = REAL(write)(fd, bytes, (count + 1) / 2);
        full = fd;
        return kills ? fail(0) : done(half);
    }
    if (fd != full) return done(REAL(write)(fd, bytes, count));
    full = -1;
    return fail(ENOSPC);
}

ssize_t pwrite(int fd, const void *bytes, size_t count, off_t offset) {
    struct stat status;
    if (!is_watched_fd(fd) || fstat(fd, &status)) return REAL(pwrite)(fd, bytes, count, offset);
    if (is_fault("pwrite")) {
        REAL(pwrite)(fd, bytes, count / 2, offset);
        return fail(ENOSPC);
    }
    if (status.st_ino == lost_in && offset <= lost_from && offset + (off_t)count > lost_from)
        lost_from = offset + count;
    return done(REAL(pwrite)(fd, bytes, count, offset));
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset) { return pwrite(fd, bytes, count, offset); }

int fsync(int fd) {
    struct stat status;
    if (!is_watched_fd(fd) || fstat(fd, &status)) return REAL(fsync)(fd);
    if (is_fault("sync")) {
        if (fcntl(fd, F_GETFL) & O_APPEND) {
            FILE *copy = fopen(in_shadow(status.st_ino), "a");
            lost_in = status.st_ino, lost_from = ftell(copy), lost_to = status.st_size;
            fclose(copy);
        }
        return fail(EIO);
    }
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    keep(link, 0);
    return done(0);
}

int fdatasync(int fd) { return fsync(fd); }

int clock_gettime(clockid_t clock, struct timespec *time) {
    static __typeof__(&clock_gettime) real;
    if (!real) real = REAL(clock_gettime);
    int result = real(clock, time);
    char seconds[32] = {0};
    const char *path = clock == CLOCK_REALTIME ? getenv("CLOCK_SHIFT") : NULL;
    if (path && readlink(path, seconds, sizeof seconds - 1) > 0) time->tv_sec += atol(seconds);
    return result;
}
