/* Open MPI's rank files, with lines such as "rank 3=b slot=1:0-2". */
#pragma once

/* Gives the plan the host and the cores of each rank, or explains and exits. Its hosts until then serve "+n0". */
void rank_file_read(const char *path);
