#include "tools/mpiexec/adoption.h"

#include "tools/mpiexec/descriptors.h"
#include "tools/mpiexec/server.h"
#include "tools/tool.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void adoption_detach(void)
{
    pid_t heir = fork();

    if (heir < 0) tool_fail(EXIT_FAILURE, "cannot start mpiexec: %m\nRaise `ulimit -u`.");
    if (heir) tool_exit(EXIT_SUCCESS);
    descriptors_close_inherited();
}

void adoption_send_contact(const struct rank *parent)
{
    struct words contact = {0};

    server_add_contact(parent, &contact);
    words_add(&contact, "");
    for (int i = 0; i < contact.count; i++)
        send(STDIN_FILENO, contact.items[i], strlen(contact.items[i]) + 1, MSG_NOSIGNAL);
    words_free(&contact);
}

void adoption_send_status(int status)
{
    send(STDIN_FILENO, &(unsigned char){status}, 1, MSG_NOSIGNAL);
}
