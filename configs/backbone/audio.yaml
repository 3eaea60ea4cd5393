# The encoder of Whisper or wav2vec 2.0, frozen (extra 'sound')
_target_: fewshot.sound.backbones.Audio
name: openai/whisper-tiny   # a repository of the hub, or a folder
frozen: true
