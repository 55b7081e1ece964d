/* The library's own threads. */
#pragma once

#include <pthread.h>

/* It ends the name of each thread that is not the program's. */
#define THREAD_MARK ":weft"

/* As pthread_create, for a thread that leaves the program's signals to the program's threads. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *));
