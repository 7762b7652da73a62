#include "daemon/remote/streams.h"
#include "wire/field.h"
#include "wire/link.h"

#include <string.h>

FleetStream stream_of_requests(Run *run, const char *fleet)
{
    return (FleetStream){text_format(run, "%s:requests", fleet), KEEP_UNTIL_EXPIRED};
}

FleetStream stream_of_standing(Run *run, const char *fleet)
{
    return (FleetStream){text_format(run, "%s:standing", fleet), KEEP_FOREVER};
}

FleetStream stream_of_hosts(Run *run, const char *fleet)
{
    return (FleetStream){text_format(run, "%s:hosts", fleet), KEEP_FOREVER};
}

FleetStream stream_of_reports(Run *run, const char *fleet, const char *host)
{
    return (FleetStream){text_format(run, "%s:reports:%s", fleet, host), KEEP_LATEST};
}

FleetStream stream_of_sites(Run *run, const char *fleet)
{
    return (FleetStream){text_format(run, "%s:sites", fleet), KEEP_FOREVER};
}

FleetStream stream_of_parcel(Run *run, const char *fleet, const char *hash)
{
    return (FleetStream){text_format(run, "%s:parcel:%s", fleet, hash), KEEP_FOREVER};
}

bool stream_is_subject(FleetStream stream, const json_t *message)
{
    return strcmp(stream.name, field_text(message, "stream")) == 0;
}

void stream_follow(Run *run, Link *link, FleetStream stream, json_t *position, const char *start)
{
    json_t *from = position ? json_incref(position) : json_string(start);
    link_send(run, link, "follow",
              json_pack("{s:s, s:s, s:o}", "stream", stream.name, "keep", stream.keep, "from", from));
}

void stream_publish(Run *run, Link *link, FleetStream stream, int64_t id, Str envelope)
{
    link_send(run, link, "publish",
              json_pack("{s:s, s:s, s:I, s:o}", "stream", stream.name, "keep", stream.keep, "id",
                        (json_int_t)id, "body", json_from_str(run, envelope)));
}
