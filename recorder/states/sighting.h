/* What the tracer tells the writer about the file behind an access. It is never stored. */
#pragma once

#include "model/event.h"
#include "recorder/sys/file_status.h"

/* The outcome of reading a file. */
struct digest {
    enum hash_status status;
    uint64_t hash;
    char *text; /* the content of a small file, to be searched for secrets; or NULL */
};

/* They come in the order of the calls. Of the reads of one version, only the first comes. */
struct sighting {
    enum file_op op; /* with no id, FILE_READ announces a file that is about to be lost */
    uint32_t id;     /* of the path in the access, to which the states will belong */
    uint32_t process;
    bool may_map; /* the open lets it write through a mapping */
    int64_t entered_ns;
    char *path, *to;
    struct file_status found;
    struct file_status other; /* what a rename replaced, or a touch left */

    /* For a file that is about to be lost, one or the other. */
    bool held; /* its descriptor is the next in the socket of held files */
    struct digest digest;
};
