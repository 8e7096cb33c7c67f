/* The names of months and weekdays. */
#include "column/calendar.h"

const char ice__month_names[12][ICE__NAME_BYTES] = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December",
};

const char ice__weekday_names[7][ICE__NAME_BYTES] = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday",
};
