#ifndef PERFIDY_VM_PLUGIN_TURNS_H
#define PERFIDY_VM_PLUGIN_TURNS_H

/* Takes over idle time and the vCPUs' turns, if this QEMU allows it. */
void turns_install(int vcpus);

#endif
