/* Which accesses to the same bytes may happen at once. */
#include "diagnose/races/races.h"

struct effect effect_of(const struct operation *operation)
{
    const struct datatype *element = operation->update.element;

    return (struct effect){operation->update.op != MPI_NO_OP, operation->atomic, element_family(element),
                           (uint8_t)element->size, element->dense};
}

bool effects_conflict(const struct effect *first, const struct effect *second, MPI_Aint distance)
{
    if (!first->writes && !second->writes) return false;
    if (!first->is_atomic || !second->is_atomic) return true;
    if (first->family != second->family || first->size != second->size) return true;
    return first->is_dense && first->size && distance % first->size;
}

const char *effect_verb(const struct effect *effect)
{
    return !effect->writes ? "reads" : effect->is_atomic ? "updates" : "writes";
}

const char *effects_advice(const struct effect *first, const struct effect *second, const char *otherwise)
{
    if (!first->is_atomic || !second->is_atomic) return otherwise;
    return "Accumulates are atomic only where they have the same predefined type, and their elements coincide.";
}
