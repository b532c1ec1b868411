// "yesterday" and dates are read in the viewer's time zone, which only the browser knows.
"use strict";

document.querySelector("input[name=tz]").value = Intl.DateTimeFormat().resolvedOptions().timeZone;
