#pragma once

/* After waking up. A fork child has lost the scheduler's state, so this asks again for the limits,
 * locks and brackets that the program has asked for through barrow.h. */
void control_resume(void);
