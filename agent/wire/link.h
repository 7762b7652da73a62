/* What the agent and its messenger say to each other, one JSON object a line, each with a "type".
 *
 * A messenger serves one transport, and keeps no promise across connections: after each "connected" the agent
 * asks again for all that it still needs. Messages that arrive while it is not connected are dropped.
 *
 *   Any role
 *     -> connect {role, session, ...}     Ends the connection, if there is one, and tries once for another.
 *     <- connected {session}
 *     <- disconnected {session, reason}
 *     <- blocked {reason}                 The broker accepts nothing for now; null when that is over.
 *     <- notice {text}                    For the log.
 *   ROLE_STREAMS
 *     -> follow {stream, keep, from}      From "first", "last", or after a position {offset, digest}.
 *                                         One with no digest is not checked.
 *     <- record {stream, position, body}  The body is empty if it cannot be an envelope.
 *     <- caught_up {stream, renewed}      All that was there has been sent. `renewed`: the position was void.
 *     -> publish {id, stream, keep, body}
 *     <- published {id}                   The broker has confirmed it.
 *   ROLE_PARCELS, whose records are attachments (ipc/channel.h)
 *     -> read {stream, keep, reading, offset}  From that offset on, in place of any earlier reading.
 *     <- record {reading, offset}
 *     -> stop {}                          Ends the reading.
 *     -> append {stream, keep}
 *     -> delete {stream}
 *     <- done {}                          The broker has confirmed one append or deletion.
 *   ROLE_SYSINV_AMQP, ROLE_SYSINV_ZEROMQ
 *     <- call {id, args, context, anonymous, redelivered}  A runtime-manifest request, without its token.
 *     -> stored {id}                      The broker may drop it.
 *     -> answer {id, failure}             For a caller that waits.
 *     -> report {number, call, method, args, context}      The token of `call` is put back, if still known.
 *     <- reported {number, failure}       The conductor has answered.
 *     <- undelivered {reason}             There is no conductor. */
#pragma once

#define MESSENGER_PROGRAM "agent-messenger"

#define ROLE_STREAMS "broker"
#define ROLE_PARCELS "parcels"
#define ROLE_SYSINV_AMQP "sysinv-amqp"
#define ROLE_SYSINV_ZEROMQ "sysinv-zeromq"

/* How long the broker keeps a stream's records. */
#define KEEP_FOREVER "forever"
#define KEEP_UNTIL_EXPIRED "until-expired"
#define KEEP_LATEST "latest"
