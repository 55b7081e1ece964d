/* The library's own threads. */
#pragma once

#include <pthread.h>

/* As pthread_create, for a thread that leaves the program's signals to the program's threads. */
int thread_start(pthread_t *thread, void *(*run)(void *));
