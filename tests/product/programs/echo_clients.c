/* echo_clients PORT CLIENTS: connects one client that stays silent and then CLIENTS more to an echo
 * server on 127.0.0.1. All are connected at once, and each must get its own words back, thrice. */
#include "check.h"

int main(int argc, char **argv) {
    CHECK_EQ(argc, 3);
    struct sockaddr_in server = {AF_INET, htons(atoi(argv[1])),
                                 .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int count = atoi(argv[2]), *clients = calloc(count, sizeof *clients);
    CHECK(clients != NULL);
    connect_to(&server);
    for (int i = 0; i < count; i++) clients[i] = connect_to(&server);

    for (int round = 0; round < 3; round++) {
        for (int i = count; i-- > 0;) {
            int words = round * count + i;
            CHECK_EQ(write(clients[i], &words, sizeof words), sizeof words);
        }
        for (int i = 0; i < count; i++) {
            int words;
            CHECK_EQ(recv(clients[i], &words, sizeof words, MSG_WAITALL), sizeof words);
            CHECK_EQ(words, round * count + i);
        }
    }
    free(clients);
    return passed();
}
