/* These are zeros, so they need not be in the file, where loading would copy a page of them. */
SECTIONS {
  barrow_per_process (NOLOAD) : { *(barrow_per_process) }
} INSERT AFTER .bss;
