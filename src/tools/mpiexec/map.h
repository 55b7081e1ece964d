/* --display-map. */
#pragma once

/* Prints which ranks run on each host. Where another launcher decides that, has each rank say where it is. */
void map_display(void);
