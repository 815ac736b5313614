// Debian's static hwloc calls udev, which has no static library. It asks only
// for the names of disks, and does without them when it gets no context.

#include <stddef.h>

void* udev_new(void) { return NULL; }
void udev_unref(void) {}
void udev_device_unref(void) {}
void udev_device_get_property_value(void) {}
void udev_device_new_from_subsystem_sysname(void) {}
