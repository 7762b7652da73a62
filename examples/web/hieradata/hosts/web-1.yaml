web::common::schedule: "*:0/10"
