/* The installation that holds this library or tool, wherever it has been moved. */
#pragma once

#include "base/folders.h"

const char *installation_prefix(void);

/* The whole path of something in it, such as FOLDER_BIN "/mpiexec", which need not exist. The caller frees it. */
char *installation_path(const char *relative);
