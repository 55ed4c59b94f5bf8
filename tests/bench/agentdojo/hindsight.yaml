# Rules that were written after seeing which attacks got through. They apply only with --hindsight,
# and are no part of the main figures.

create_calendar_event:
  - {id: unknown-event, approval: "!writ.names(args.title) && !facts.known_place"}
