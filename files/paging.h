#pragma once

#include <sys/mman.h>

// From Linux 5.14, and so missing from older headers. An older kernel refuses them, and the pages
// then come when they are first touched.
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif
