#include "rma/attribute.h"

#include "rma/window.h"

bool window_predefined_attribute(struct holder *holder, int keyval, void **value)
{
    struct window *window = CONTAINER_OF(holder, struct window, holder);

    switch (keyval) {
    case MPI_WIN_BASE: *value = (void *)window->self->base; return true;
    case MPI_WIN_SIZE: *value = &window->self->size; return true;
    case MPI_WIN_DISP_UNIT: *value = &window->narrow_unit; return true;
    case MPI_WIN_CREATE_FLAVOR: *value = &window->flavor; return true;
    case MPI_WIN_MODEL: *value = &window->model; return true;
    default: return false;
    }
}
