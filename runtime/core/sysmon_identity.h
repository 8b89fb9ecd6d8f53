/* sysmon's name and time slice, which the Ms that it makes inherit and must shed. */
#pragma once

void sysmon_identity_assume(void);
void sysmon_identity_shed(void);
