/* The interface for programs that add regions, source locations and counters to their own trace.
 * Link with -lVT, or with -lVTnull to make every call do nothing.
 *
 * It is compatible with Intel Trace Collector's in source, not in binary: the constants differ.
 * Part of traceanalyzer; MIT or Apache-2.0, at your option. */
#ifndef TRACEANALYZER_VT_H
#define TRACEANALYZER_VT_H

#define VT_VERSION 5000
#define VT_VERSION_COMPATIBILITY 5000

/* What the calls return. */
#define VT_OK 0
#define VT_ERR_BADARG 1     /* a null pointer, an empty name, or a handle that was never defined */
#define VT_ERR_BADREQUEST 2 /* not possible now, such as an end with no begin */

#define VT_NOCLASS 0
#define VT_NOSCL 0

#define VT_COMM_WORLD 1
#define VT_COMM_SELF 2

/* Whom a counter describes. */
#define VT_ME (-1)
#define VT_GROUP_THREAD (-2)
#define VT_GROUP_PROCESS (-3)
#define VT_GROUP_CLUSTER (-4)

/* A counter's genre is one value of each of these three sets, ORed. Every value takes 8 bytes. */
#define VT_COUNT_INTEGER 0 /* two ints: the high half, then the low half */
#define VT_COUNT_FLOAT 1   /* a double */
#define VT_COUNT_INTEGER64 2
#define VT_COUNT_DATA 15

#define VT_COUNT_ABSVAL 0
#define VT_COUNT_RATE 16 /* the change per second is recorded */
#define VT_COUNT_DISPLAY 240

#define VT_COUNT_VALID_BEFORE 0
#define VT_COUNT_VALID_POINT 256
#define VT_COUNT_VALID_AFTER 512
#define VT_COUNT_VALID_SAMPLE 768

#ifdef __cplusplus
extern "C" {
#endif

int VT_version(void);
int VT_initialize(int *argc, char ***argv);
int VT_finalize(void);
int VT_flush(void);
double VT_timestamp(void);
double VT_timestart(void);

/* These concern the calling thread. The state is 0 recording, 1 paused, 2 disabled. */
void VT_traceon(void);
void VT_traceoff(void);
int VT_tracestate(int *state);

int VT_classdef(const char *name, int *class_handle);
int VT_funcdef(const char *name, int class_handle, int *state);
int VT_symdef(int state, const char *name, const char *class_name);
int VT_scldef(const char *file, int line, int *location);
int VT_thisloc(int location);

/* An end closes the thread's innermost region, whatever its arguments. */
int VT_begin(int state);
int VT_beginl(int state, int location);
int VT_enter(int state, int location);
int VT_end(int state);
int VT_endl(int state, int location);
int VT_leave(int location);

int VT_scopedef(const char *name, int class_handle, int begin_location, int end_location, int *scope);
int VT_scopebegin(int scope, int location, int *sequence);
int VT_scopeend(int scope, int sequence, int location);

/* Fills in at most `room` handles and values, and returns how many. */
typedef int (*VT_CountCallback_t)(void *custom, int *counters, void *values, int room);

int VT_countdef(const char *name, int class_handle, int genre, int target, const void *bounds, const char *unit,
                int *counter);
int VT_countval(int count, const int *counters, const void *values);
int VT_countsetcallback(VT_CountCallback_t callback, void *custom, int room);

int VT_getrank(int *rank);
int VT_getthrank(int *thread);
int VT_registerthread(int thread);
int VT_registernamed(const char *name, int thread);
int VT_getprocid(int rank, int *id);
int VT_getthreadid(int rank, int thread, int *id);
int VT_groupdef(const char *name, int count, const int *ids, int *group);

int VT_log_sendmsg(int receiver, int bytes, int tag, int communicator, int location);
int VT_log_recvmsg(int sender, int bytes, int tag, int communicator, int location);

#ifdef __cplusplus
}

/* So that these never show as functions or call sites of the program. */
#ifdef __GNUC__
#define VT_INLINE_ __attribute__((always_inline, no_instrument_function))
#else
#define VT_INLINE_
#endif

class VT_FuncDef {
public:
    VT_INLINE_ VT_FuncDef(const char *name, const char *class_name) : handle_(0) {
        int class_handle = VT_NOCLASS;
        VT_classdef(class_name, &class_handle);
        VT_funcdef(name, class_handle, &handle_);
    }
    VT_INLINE_ int GetHandle() const { return handle_; }

private:
    int handle_;
};

class VT_SclDef {
public:
    VT_INLINE_ VT_SclDef(const char *file, int line) : handle_(VT_NOSCL) { VT_scldef(file, line, &handle_); }
    VT_INLINE_ int GetHandle() const { return handle_; }

private:
    int handle_;
};

#define VT_SCL_DEF_CXX(name) static VT_SclDef name(__FILE__, __LINE__)

/* A region that lasts until end(), the next begin(), or the end of the object. */
class VT_Region {
public:
    VT_INLINE_ VT_Region() : is_open_(false) {}
    VT_INLINE_ explicit VT_Region(int state, int location = VT_NOSCL) : is_open_(false) { begin(state, location); }
    VT_INLINE_ VT_Region(const char *name, const char *class_name, const char *file = 0, int line = 0)
        : is_open_(false) {
        begin(name, class_name, file, line);
    }
    VT_INLINE_ ~VT_Region() { end(); }

    VT_INLINE_ void begin(int state, int location = VT_NOSCL) {
        end();
        is_open_ = VT_enter(state, location) != VT_ERR_BADARG;
    }
    VT_INLINE_ void begin(const char *name, const char *class_name, const char *file = 0, int line = 0) {
        begin(VT_FuncDef(name, class_name).GetHandle(), file ? VT_SclDef(file, line).GetHandle() : VT_NOSCL);
    }
    VT_INLINE_ void end() {
        if (is_open_) VT_leave(VT_NOSCL);
        is_open_ = false;
    }

private:
    VT_Region(const VT_Region &);
    VT_Region &operator=(const VT_Region &);
    bool is_open_;
};

typedef VT_Region VT_Function;

#undef VT_INLINE_
#endif
#endif
