motd::owner: the web team, who also run its web server

accounts::people:
  ann: { comment: Ann Example, groups: [webmasters, adm] }
  bob: { comment: Bob Example }

web::sites:
  shop.example.org: { aliases: [www.shop.example.org] }
  blog.example.org: {}
