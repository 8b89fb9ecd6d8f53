/* Finding one's way in the program's buffers. */
#include "interpose/io/transfer.h"

#include <limits.h>

static bool find_vector(const struct transfer *transfer, struct msghdr *all) {
    *all = (struct msghdr){.msg_iov = (void *)transfer->data, .msg_iovlen = transfer->length};
    return (transfer->form != FORM_MESSAGE || copy_in(all, transfer->data, sizeof *all)) &&
           all->msg_iovlen <= IOV_MAX;
}

size_t transfer_size(const struct transfer *transfer) {
    if (transfer->form == FORM_BUFFER) return MIN(transfer->length, MOST_AT_ONCE);
    struct msghdr all;
    if (!find_vector(transfer, &all)) return 0;
    size_t size = 0;
    for (size_t i = 0; i < all.msg_iovlen; i++) {
        size_t length;
        if (!copy_in(&length, (uintptr_t)&all.msg_iov[i].iov_len, sizeof length)) return 0;
        size += MIN(length, MOST_AT_ONCE);
    }
    return MIN(size, MOST_AT_ONCE);
}

bool transfer_rest(const struct transfer *transfer, size_t done, size_t most, struct rest *rest) {
    struct iovec *part = &rest->part;
    rest->message = (struct msghdr){.msg_iov = part, .msg_iovlen = 1};
    if (done >= MOST_AT_ONCE) return false;
    size_t room = MIN(most ?: SIZE_MAX, MOST_AT_ONCE - done);
    if (transfer->form == FORM_BUFFER) {
        *part = (struct iovec){(char *)transfer->data + done, MIN(transfer->length - done, room)};
        return done < transfer->length;
    }
    struct msghdr all;
    if (!find_vector(transfer, &all)) return false;
    for (size_t i = 0; i < all.msg_iovlen; done -= part->iov_len, i++) {
        if (!copy_in(part, (uintptr_t)&all.msg_iov[i], sizeof *part)) return false;
        if (done >= part->iov_len) continue;
        *part = (struct iovec){(char *)part->iov_base + done, MIN(part->iov_len - done, room)};
        if (!done && !most)
            rest->message =
                (struct msghdr){.msg_iov = &all.msg_iov[i], .msg_iovlen = all.msg_iovlen - i};
        return true;
    }
    return false;
}
