/* The variables of a model or a bundle. Their first values are in the stored graph. */
#include "private.h"

#include "../schema.h"

#include <sys/random.h>

/* As RANDOM_STATE of ge._runtime.extras, in the form that json.c gives a zero. */
static const char random_state[] = "\xC0\x80random";

/* The tensor `value` of the first Variable node of that name which has one. */
static es_span first_value(es_span model, const char *name) {
    es_field graph, node;
    FOR_FIELDS (graph, model, MODEL_GRAPH)
        FOR_FIELDS (node, graph.bytes, GRAPH_NODE) {
            if (!es_spells(es_field_of(node.bytes, NODE_TYPE).bytes, "Variable")) continue;
            const es_span shared = es_entry_of(node.bytes, NODE_ATTRIBUTE, "shared_name");
            es_span own = es_field_of(shared, FIELD_STRING).bytes;
            if (!own.size) own = es_field_of(node.bytes, NODE_NAME).bytes;
            const es_span value = es_entry_of(node.bytes, NODE_ATTRIBUTE, "value");
            if (es_spells(own, name) && value.size) return es_field_of(value, FIELD_TENSOR).bytes;
        }
    return (es_span){NULL, 0};
}

static aclError fill(const acl_model *model, const ge_port *port, acl_variable *variable) {
    memset(variable->memory, 0, (size_t)variable->bytes);
    if (!strcmp(port->name, random_state)) {
        uint64_t *key = (uint64_t *)variable->memory + 1;
        ACL_EXPECT_AS(ACL_ERROR_FAILURE, variable->bytes == 16 && !getentropy(key, sizeof *key),
                      "the system gives no random numbers");
        return *key >>= 1, ACL_SUCCESS;
    }
    const es_span tensor = first_value(model->file.parts[PART_GRAPH], port->name);
    es_span data = es_field_of(tensor, TENSOR_DATA).bytes;
    EsTensorDesc desc;
    es_json *extras = es_read_descriptor(es_field_of(tensor, TENSOR_PORT).bytes, &desc);
    const es_json *aside = es_member(extras, "aside");
    const es_json *place = es_item(es_member(model->manifest, "tensors"), aside->integer);
    const bool is_found = extras && (!aside->kind || acl_slice(model->block, place, &data));
    es_free_json(extras);
    ACL_EXPECT_AS(
        ACL_ERROR_API_NOT_SUPPORT,
        is_found && (!data.size || (data.size == (size_t)variable->bytes &&
                                    !strcmp(es_type_of(desc.data_type)->numpy_name, port->type))),
        "variable \"%s\" needs a first value of its own type, which is no other weight",
        port->name);
    memcpy(variable->memory, data.data, data.size);
    return ACL_SUCCESS;
}

aclError acl_share_variables(acl_model *model) {
    const ge_program *program = &model->program;
    for (int n = program->input_count; n < program->input_count + program->variable_count; n++) {
        const ge_port *port = &program->ports[n];
        const int64_t bytes = ge_bytes_(port, port->shape);
        acl_variable **place = &model->variables->first;
        while (*place && strcmp((*place)->name, port->name)) place = &(*place)->next;
        if (!*place) {
            if (!(*place = es_zeros(sizeof **place + strlen(port->name), 1)))
                return ACL_ERROR_BAD_ALLOC;
            strcpy((*place)->name, port->name);
            (*place)->bytes = bytes;
            if (!((*place)->memory = acl_aligned((size_t)bytes))) return ACL_ERROR_BAD_ALLOC;
            ACL_TRY(fill(model, port, *place));
        }
        ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE, (*place)->bytes == bytes,
                      "its models disagree on the size of variable \"%s\"", port->name);
        /* With room for its value, the runner never replaces this memory. */
        model->runner.memory[n] = (*place)->memory;
        model->runner.capacity[n] = bytes + 1;
    }
    return ACL_SUCCESS;
}

void acl_release_variables(acl_variables *variables) {
    if (__atomic_sub_fetch(&variables->references, 1, __ATOMIC_ACQ_REL)) return;
    for (acl_variable *each; (each = variables->first); free(each)) {
        variables->first = each->next;
        free(each->memory);
    }
    pthread_mutex_destroy(&variables->lock);
    free(variables);
}
