/* Streams, and the events and callbacks that mark places in them. One lock serves them all. */
#include "private.h"

#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void announce_and_unlock(void) {
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* Streams */

typedef struct stream_record {
    struct stream_record *next;
    aclrtStream stream;
    uint64_t subscriber;
    int waiters; /* in aclrtSynchronizeDevice */
} stream_record;

static stream_record null_stream, *streams = &null_stream;

static stream_record **place_of(aclrtStream stream) {
    stream_record **place = &streams;
    while (*place && (*place)->stream != stream) place = &(*place)->next;
    return place;
}

static aclError check_stream(aclrtStream stream) {
    if (stream) ACL_LIVE(stream, ACL_STREAM);
    return ACL_SUCCESS;
}

aclError acl_submit(aclrtStream stream, uint32_t (*work)(void *), void *context) {
    if (!stream) return (aclError)work(context);
    aclError code = check_stream(stream);
    if (!code && EsSubmit(stream, work, context)) code = ACL_ERROR_BAD_ALLOC;
    if (code) free(context);
    return code;
}

aclError aclrtCreateStream(aclrtStream *stream) {
    ACL_GIVEN(stream);
    stream_record *record = es_zeros(0, sizeof *record);
    EsCQueue *queue = record ? EsCreateQueue() : NULL;
    if (!acl_record(queue, ACL_STREAM))
        return EsDestroyQueue(queue), free(record), ACL_ERROR_BAD_ALLOC;
    *stream = record->stream = queue;
    pthread_mutex_lock(&lock);
    record->next = streams;
    streams = record;
    pthread_mutex_unlock(&lock);
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
    ACL_TRY(check_stream(stream));
    return (aclError)EsWaitForQueue(stream);
}

aclError aclrtSynchronizeDevice(void) {
    aclError first = ACL_SUCCESS;
    pthread_mutex_lock(&lock);
    for (stream_record *record = streams; record; record = record->next) {
        record->waiters++;
        pthread_mutex_unlock(&lock);
        const aclError code = (aclError)EsWaitForQueue(record->stream);
        if (!first) first = code;
        pthread_mutex_lock(&lock);
        record->waiters--;
    }
    announce_and_unlock();
    return first;
}

aclError aclrtDestroyStream(aclrtStream stream) {
    if (!acl_forget(stream, ACL_STREAM)) return ACL_ERROR_INVALID_PARAM;
    pthread_mutex_lock(&lock);
    stream_record *record = *place_of(stream);
    while (record->waiters) pthread_cond_wait(&changed, &lock);
    *place_of(stream) = record->next;
    pthread_mutex_unlock(&lock);
    free(record);
    EsDestroyQueue(stream);
    return ACL_SUCCESS;
}

/* Events. Each recording has a number, and a wait is for the latest one so far. */

typedef struct event_body {
    long references;
    uint64_t recorded, reached;
    struct timespec time;
} event_body;

typedef struct mark {
    event_body *event;
    uint64_t number;
} mark;

/* With the lock, which it gives up. */
static void release_event(event_body *event) {
    if (!--event->references) free(event);
    announce_and_unlock();
}

static uint32_t reach(void *context) {
    const mark own = *(mark *)context;
    free(context);
    pthread_mutex_lock(&lock);
    if (own.number > own.event->reached) {
        own.event->reached = own.number;
        clock_gettime(CLOCK_MONOTONIC, &own.event->time);
    }
    return release_event(own.event), 0;
}

static uint32_t await(void *context) {
    const mark own = *(mark *)context;
    free(context);
    pthread_mutex_lock(&lock);
    while (own.event->reached < own.number) pthread_cond_wait(&changed, &lock);
    return release_event(own.event), 0;
}

static aclError submit_mark(aclrtEvent handle, aclrtStream stream, uint32_t (*work)(void *)) {
    ACL_LIVE(handle, ACL_EVENT);
    ACL_TRY(check_stream(stream));
    event_body *event = handle;
    mark *own = es_zeros(0, sizeof *own);
    if (!own) return ACL_ERROR_BAD_ALLOC;
    pthread_mutex_lock(&lock);
    event->references++;
    *own = (mark){event, event->recorded += work == reach};
    pthread_mutex_unlock(&lock);
    const aclError code = acl_submit(stream, work, own);
    if (!code) return ACL_SUCCESS;
    pthread_mutex_lock(&lock);
    event->recorded -= work == reach;
    return release_event(event), code;
}

aclError aclrtCreateEvent(aclrtEvent *event) {
    ACL_GIVEN(event);
    event_body *made = acl_new(ACL_EVENT, sizeof *made);
    if (!made) return ACL_ERROR_BAD_ALLOC;
    made->references = 1;
    return *event = made, ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    return submit_mark(event, stream, reach);
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    return submit_mark(event, stream, await);
}

aclError aclrtSynchronizeEvent(aclrtEvent event) { return submit_mark(event, NULL, await); }

/* An event can be recorded again as it is. */
aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
    ACL_LIVE(event, ACL_EVENT);
    return check_stream(stream);
}

aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end) {
    ACL_GIVEN(milliseconds);
    ACL_LIVE(start, ACL_EVENT);
    ACL_LIVE(end, ACL_EVENT);
    pthread_mutex_lock(&lock);
    const event_body first = *(event_body *)start, last = *(event_body *)end;
    pthread_mutex_unlock(&lock);
    ACL_EXPECT(first.reached && first.reached == first.recorded && last.reached &&
                   last.reached == last.recorded,
               "an event has not been reached: record it, and synchronise its stream");
    *milliseconds = (float)((double)(last.time.tv_sec - first.time.tv_sec) * 1e3 +
                            (double)(last.time.tv_nsec - first.time.tv_nsec) / 1e6);
    return ACL_SUCCESS;
}

aclError aclrtDestroyEvent(aclrtEvent event) {
    if (!acl_forget(event, ACL_EVENT)) return ACL_ERROR_INVALID_PARAM;
    pthread_mutex_lock(&lock);
    return release_event(event), ACL_SUCCESS;
}

/* Callbacks. A stream posts a report, which its subscriber takes. */

typedef struct report {
    struct report *next;
    aclrtCallback callback;
    void *argument;
    uint64_t thread;
    bool is_awaited, is_done;
} report;

static report *reports;

static aclError subscribe(aclrtStream stream, uint64_t old, uint64_t fresh) {
    ACL_TRY(check_stream(stream));
    pthread_mutex_lock(&lock);
    stream_record *record = *place_of(stream);
    const bool is_expected = record && record->subscriber == old;
    if (is_expected) record->subscriber = fresh;
    pthread_mutex_unlock(&lock);
    ACL_EXPECT(is_expected, old ? "that thread is not the stream's subscriber"
                                : "the stream has a subscriber already");
    return ACL_SUCCESS;
}

aclError aclrtSubscribeReport(uint64_t thread, aclrtStream stream) {
    return subscribe(stream, 0, thread);
}

aclError aclrtUnSubscribeReport(uint64_t thread, aclrtStream stream) {
    return subscribe(stream, thread, 0);
}

static uint32_t post(void *context) {
    report *own = context, **end = &reports;
    pthread_mutex_lock(&lock);
    while (*end) end = &(*end)->next;
    *end = own;
    pthread_cond_broadcast(&changed);
    while (own->is_awaited && !own->is_done) pthread_cond_wait(&changed, &lock);
    if (own->is_awaited) free(own);
    pthread_mutex_unlock(&lock);
    return 0;
}

aclError aclrtLaunchCallback(aclrtCallback callback, void *argument, aclrtCallbackBlockType block,
                             aclrtStream stream) {
    ACL_GIVEN(callback);
    ACL_TRY(check_stream(stream));
    pthread_mutex_lock(&lock);
    const uint64_t thread = *place_of(stream) ? (*place_of(stream))->subscriber : 0;
    pthread_mutex_unlock(&lock);
    ACL_EXPECT_AS(ACL_ERROR_RT_STREAM_NO_CB_REG, thread,
                  "no thread runs the stream's callbacks: call aclrtSubscribeReport");
    report *own = es_zeros(0, sizeof *own);
    if (!own) return ACL_ERROR_BAD_ALLOC;
    /* With the null stream it is the caller who waits, and a subscriber cannot wait for itself. */
    const bool can_wait = stream || thread != (uintptr_t)pthread_self();
    *own =
        (report){NULL, callback, argument, thread, can_wait && block == ACL_CALLBACK_BLOCK, false};
    return acl_submit(stream, post, own);
}

static report *take_report(void) {
    report **place = &reports;
    while (*place && (*place)->thread != (uintptr_t)pthread_self()) place = &(*place)->next;
    report *own = *place;
    if (own) *place = own->next;
    return own;
}

/* Programs poll with this, so a time that runs out is not logged. */
aclError aclrtProcessReport(int32_t milliseconds) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    const int64_t nanoseconds = end.tv_nsec + (int64_t)milliseconds * 1000000;
    end = (struct timespec){end.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    report *own;
    pthread_mutex_lock(&lock);
    while (!(own = take_report()) &&
           !(milliseconds < 0 ? pthread_cond_wait(&changed, &lock)
                              : pthread_cond_timedwait(&changed, &lock, &end)))
        continue;
    pthread_mutex_unlock(&lock);
    if (!own) return ACL_ERROR_RT_REPORT_TIMEOUT;
    own->callback(own->argument);
    pthread_mutex_lock(&lock);
    own->is_done = true;
    if (!own->is_awaited) free(own);
    return announce_and_unlock(), ACL_SUCCESS;
}
