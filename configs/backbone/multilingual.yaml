# A sentence encoder for 50 languages beside one for English, as `fit` takes them for text (extra 'pretrained')
_target_: fewshot.backbones.joined_encoders.JoinedEncoders
name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 + sentence-transformers/all-MiniLM-L6-v2
