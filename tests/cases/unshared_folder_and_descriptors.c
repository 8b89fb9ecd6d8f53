/* After unshare, a thread's working folder, umask and descriptor table are its own and its heirs'.
 * It can wait on a descriptor whose number means another file to everybody else. */
#include "scenes.h"
#include <sys/stat.h>

static int common[2], number;
static atomic_int private_writer, replaced;

static void check_folder(const char *wanted) {
    char path[64];
    CHECK_STR(getcwd(path, sizeof path), wanted);
}

static void check_at_root(void) { check_folder("/"); }
static void check_moved(void) { check_folder("/dev"); }

static long move_alone(long unused UNUSED) {
    if (unshare(CLONE_FS) != 0) skip("may not unshare");
    MUST(chdir("/dev"));
    umask(077);
    check_with_heirs(check_moved);
    return 0;
}

static long use_own_table(long unused UNUSED) {
    int own[2];
    MUST(unshare(CLONE_FILES));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, own));
    MUST(dup2(own[0], number));
    close(common[1]);
    private_writer = own[1];
    struct errand *heir = begin(read_one, number);
    AWAIT(replaced);
    put_byte(own[1], 'p');
    return finish(heir);
}

int main(void) {
    MUST(chdir("/"));
    umask(022);
    struct bystanders *others = gather(check_at_root);
    finish(begin(move_alone, 0));
    CHECK_EQ(umask(022), 022);

    MUST(pipe(common));
    number = common[0];
    struct errand *reader = begin(read_one, number), *loner = begin(use_own_table, 0);
    AWAIT(private_writer);
    CHECK_FAILS(fcntl(private_writer, F_GETFD), EBADF);
    put_byte(common[1], 'c');
    CHECK_EQ(finish(reader), 'c');
    replaced = true;
    CHECK_EQ(finish(loner), 'p');
    dismiss(others);
    return passed();
}
