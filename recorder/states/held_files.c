#include "recorder/states/held_files.h"

#include <string.h>
#include <sys/socket.h>

struct parcel {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr message_of(struct parcel *parcel)
{
    *parcel = (struct parcel){.data = {&parcel->byte, 1}};
    return (struct msghdr){.msg_iov = &parcel->data,
                           .msg_iovlen = 1,
                           .msg_control = parcel->control,
                           .msg_controllen = sizeof parcel->control};
}

/* Descriptors in flight count against their user's limit on open files, in the build too. */
bool held_files_open(int sockets[2])
{
    int bytes = 100 << 10;
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 &&
           setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes) == 0;
}

bool held_files_send(int socket, int fd)
{
    struct parcel parcel;
    struct msghdr message = message_of(&parcel);
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

int held_files_receive(int socket)
{
    struct parcel parcel;
    struct msghdr message = message_of(&parcel);
    int fd = -1;
    if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 && CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    return fd;
}
