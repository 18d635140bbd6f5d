/* The least that a Redis-protocol server can do: one read, and one write of rising numbers. It
 * takes every "*" for a request. Usage: bench_responder PORT */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS = 64, REQUESTS_MAX = 256 };

static char reply[] = "$29\r\nSOS00000020240101000000000000\r\n";

static void answer(int client)
{
    static char in[16384];
    static char out[REQUESTS_MAX * sizeof reply];
    ssize_t size = recv(client, in, sizeof in, 0);
    if (size <= 0) {
        close(client);
        return;
    }
    char *end = out;
    for (const char *at = in; end + sizeof reply <= out + sizeof out &&
                              (at = memchr(at, '*', (size_t)(in + size - at))) != NULL;
         at++) {
        char *digit = reply + sizeof reply - sizeof "0\r\n";
        while (*digit == '9') {
            *digit-- = '0';
        }
        ++*digit;
        end = mempcpy(end, reply, sizeof reply - 1);
    }
    (void)send(client, out, (size_t)(end - out), MSG_NOSIGNAL);
}

static void watch(int events, int socket)
{
    epoll_ctl(events, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.fd = socket}});
}

int main(int count, char **words)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port =
                                      htons(count > 1 ? (uint16_t)strtol(words[1], NULL, 10) : 0),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        perror("cannot listen");
        return 1;
    }
    (void)fputs("listening\n", stderr);
    int events = epoll_create1(0);
    watch(events, listener);
    for (;;) {
        struct epoll_event ready[EVENTS];
        int length = epoll_wait(events, ready, EVENTS, -1);
        for (int i = 0; i < length; i++) {
            if (ready[i].data.fd == listener) {
                watch(events, accept(listener, NULL, NULL));
            } else {
                answer(ready[i].data.fd);
            }
        }
    }
}
