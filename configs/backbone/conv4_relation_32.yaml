# conv4_relation with 32 filters
defaults: [conv4_relation, _self_]
width: 32
