/* MPI_INFO_ENV: how this process was started. */
#pragma once

/* Fills it in, once the library is open. */
void info_env_update(void);
