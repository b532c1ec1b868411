// Only the browser knows its time zone. It goes in the address, like any other filter.
"use strict";

const address = new URL(location);
if (!address.searchParams.has("tz")) {
  address.searchParams.set("tz", Intl.DateTimeFormat().resolvedOptions().timeZone);
  location.replace(address);
}
