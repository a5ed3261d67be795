/* Jobs that a thread of their own does in order. */
#include "internal.h"

#include <pthread.h>

typedef struct job {
    struct job *next;
    uint32_t (*work)(void *);
    void *context;
} job;

struct EsCQueue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    job *first, *last;
    uint64_t submitted, done;
    bool has_thread, is_closing;
    uint32_t status; /* of the first job that has failed since the last wait */
    char error[ES_LONGEST_ERROR];
};

EsCQueue *EsCreateQueue(void) {
    EsCQueue *queue = (EsCQueue *)es_zeros(0, sizeof *queue);
    if (!queue) return NULL;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

static void *serve(void *argument) {
    EsCQueue *queue = (EsCQueue *)argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->first || !queue->is_closing) {
        job *next = queue->first;
        if (!next) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        if (!(queue->first = next->next)) queue->last = NULL;
        pthread_mutex_unlock(&queue->lock);
        const uint32_t status = next->work(next->context);
        free(next);
        pthread_mutex_lock(&queue->lock);
        if (status && !queue->status) {
            queue->status = status;
            snprintf(queue->error, sizeof queue->error, "%s", EsGetLastError());
        }
        queue->done++;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

uint32_t EsSubmit(EsCQueue *queue, uint32_t (*work)(void *), void *context) {
    if (!queue || !work) return es_fail("the queue or the work is null");
    job *added = (job *)es_zeros(0, sizeof *added);
    if (!added) return ES_FAILED;
    added->work = work;
    added->context = context;
    pthread_mutex_lock(&queue->lock);
    const int problem = queue->has_thread ? 0 : pthread_create(&queue->thread, NULL, serve, queue);
    if (!problem) {
        queue->has_thread = true;
        *(queue->last ? &queue->last->next : &queue->first) = added;
        queue->last = added;
        queue->submitted++;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    if (problem) free(added);
    return problem ? es_fail("cannot start a thread: %s", strerror(problem)) : 0;
}

uint32_t EsWaitForQueue(EsCQueue *queue) {
    if (!queue) return 0;
    pthread_mutex_lock(&queue->lock);
    const bool is_own = queue->has_thread && pthread_equal(queue->thread, pthread_self());
    for (const uint64_t wanted = queue->submitted; !is_own && queue->done < wanted;)
        pthread_cond_wait(&queue->changed, &queue->lock);
    const uint32_t status = queue->status;
    es_mute(1); /* it was logged when it happened */
    if (status) EsSetLastError(queue->error);
    es_mute(-1);
    queue->status = 0;
    pthread_mutex_unlock(&queue->lock);
    return status;
}

void EsDestroyQueue(EsCQueue *queue) {
    if (!queue) return;
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_thread) pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
